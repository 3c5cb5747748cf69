# make               build/clusterrun, with CUDA when nvcc is found
# make CUDA=0        without CUDA
# make CUDA_ARCH=87  for these GPUs only (default: every Jetson that nvcc knows, and the local GPU)
# make install       what was last built, under PREFIX (/usr/local) and DESTDIR; also uninstall, deb
# make test | bench | docs | format | clean

VERSION := 0.2.0
BUILD ?= build

# Otherwise `make CUDA_ARCH=87; sudo make install` would build again, as root and for other GPUs.
# The two compilers are kept even when they were found, since sudo has a PATH of its own.
settings := CC CFLAGS CPPFLAGS LDFLAGS MPIRUN WERROR CUDA NVCCFLAGS CUDA_HOME CUDA_ARCH
remembered := MPICC NVCC $(foreach s,$(settings),$(if $(filter command env%,$(origin $s)),$s))
ifneq ($(filter install deb,$(MAKECMDGOALS)),)
-include $(BUILD)/settings.mk
endif

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# Without the semicolon, make before 4.3 skips the shell and looks for a program named `command`.
which = $(shell command -v $1;)

MPICC ?= $(or $(call which,mpicc),mpicc)
MPIRUN ?= $(dir $(call which,$(MPICC)))mpirun
MPI_CFLAGS ?= $(addprefix -isystem ,$(shell $(MPICC) --showme:incdirs))
MPI_LIBS ?= $(shell $(MPICC) --showme:link)

packages := hwloc yaml-0.1 jansson
warnings := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-truncation -Wstrict-prototypes \
	-Wmissing-prototypes $(if $(WERROR),-Werror)
c_flags := -std=c11 -D_GNU_SOURCE -Isrc -pthread -fopenmp $(warnings) $(MPI_CFLAGS) \
	$(shell $(PKG_CONFIG) --cflags $(packages)) \
	-DCLUSTERRUN_VERSION='"$(VERSION)"' -DCLUSTERRUN_MPIRUN='"$(MPIRUN)"'
# conda puts GNU libiconv's header beside mpi.h, where it hides the C library's.
iconv := $(shell $(CC) $(c_flags) -E -include iconv.h - </dev/null 2>&1 | \
	grep -q libiconv_open && echo -liconv)
libraries := $(MPI_LIBS) $(iconv) $(shell $(PKG_CONFIG) --libs $(packages)) -pthread -fopenmp -ldl -lm

# A file named *_simd.c is compiled once for each instruction set (see src/base/isa.h).
isas := $(if $(findstring x86_64,$(shell $(CC) -dumpmachine)),sse2 avx2 avx512,neon)
simd_flags := -O3 -ffp-contract=fast -fno-math-errno
flags_avx2 := -mavx2 -mfma
flags_avx512 := -mavx512f -mavx512dq -mavx512vl -mfma
# On x86, gcc interleaves independent chains only when asked to. It pays for this, but not for all.
$(BUILD)/src/workloads/nbody/%.avx2.o: interleave := \
	$(if $(findstring clang,$(shell $(CC) --version)),,-fschedule-insns -fsched-pressure)

sources := $(wildcard src/*/*.c src/gpu/*/*.c src/gpu/*/*.cu src/workloads/*/*.c src/workloads/*/*.cu \
	src/workloads/*/*.cl)
simd_sources := $(filter %_simd.c,$(sources))
cuda_sources := $(filter-out %/driver.c %/mps.c %/emulation_plan.c, \
	$(wildcard src/gpu/cuda/*.c src/gpu/cuda/*.cu src/workloads/*/cuda.c src/workloads/*/*.cu))

# JetPack keeps nvcc off the PATH.
NVCC ?= $(firstword $(call which,nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA ?= $(if $(NVCC),1,0)
ifeq ($(CUDA),1)
ifeq ($(NVCC),)
$(error CUDA=1, but nvcc was not found: give its path with NVCC=)
endif
CUDA_HOME ?= $(abspath $(dir $(realpath $(call which,$(NVCC))))..)
known_archs := $(shell $(NVCC) --help | grep -o "sm_[0-9]*'" | tr -dc '0-9\n' | sort -nu)
local_archs := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d .)
CUDA_ARCH ?= $(filter 53 62 72 87 110 $(local_archs),$(known_archs))
archs := $(shell echo '$(CUDA_ARCH)' | grep -oE '[0-9.]+' | tr -d . | sort -nu)
# The oldest target's PTX lets the driver compile for any newer GPU.
oldest_arch := $(firstword $(archs))
GENCODE ?= $(foreach a,$(archs),-gencode arch=compute_$a,code=sm_$a) \
	-gencode arch=compute_$(oldest_arch),code=compute_$(oldest_arch)
nvcc_flags := -std=c++14 -O3 -Isrc $(GENCODE) -Xcompiler -Wall,-Wextra \
	$(if $(WERROR),-Werror all-warnings -Xcompiler -Werror) $(NVCCFLAGS)
c_flags += -DHAVE_CUDA -DCUDA_OLDEST_ARCH=$(oldest_arch) -isystem $(CUDA_HOME)/include
libraries += -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib -lcudart_static -lstdc++ -ldl -lrt
else
sources := $(filter-out $(cuda_sources),$(sources))
endif

objects := $(patsubst %,$(BUILD)/%.o,$(filter-out $(simd_sources),$(sources))) \
	$(foreach isa,$(isas),$(patsubst %,$(BUILD)/%.$(isa).o,$(simd_sources)))
main_object := $(BUILD)/src/cli/main.c.o
archive := $(BUILD)/libclusterrun.a
compile = $(CC) $(c_flags) $(CPPFLAGS) $(CFLAGS) -MMD -MP
quote = '$(subst ','\'',$1)'

.PHONY: all test bench docs format clean always
.DELETE_ON_ERROR:
all: $(BUILD)/clusterrun

$(BUILD)/clusterrun: $(main_object) $(archive)
	@echo 'LINK $@'
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libraries)

$(archive): $(filter-out $(main_object),$(objects))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.c.o: %.c $(BUILD)/flags
	@mkdir -p $(@D) && echo 'CC $<'
	@$(compile) $(embed) -c -o $@ $<

# The agent carries a small library within it. CFLAGS is left out, as it may name a sanitizer.
preload := $(BUILD)/src/agent/preload/sockets.so
$(BUILD)/src/agent/preload.c.o: embed := -Wa,-I$(dir $(preload))
$(BUILD)/src/agent/preload.c.o: $(preload)
$(preload): $(wildcard src/agent/preload/*) $(BUILD)/flags
	@mkdir -p $(@D) && echo 'CC $@'
	@$(CC) -std=c11 -D_GNU_SOURCE -Isrc $(warnings) -O2 -s -shared -fPIC -o $@ $(filter %.c,$^) -ldl

define simd_rule
$(BUILD)/%.c.$1.o: %.c $(BUILD)/flags
	@mkdir -p $$(@D) && echo 'CC $$< ($1)'
	@$$(compile) $(simd_flags) $(flags_$1) $$(interleave) -DISA=$1 -c -o $$@ $$<
endef
$(foreach isa,$(isas),$(eval $(call simd_rule,$(isa))))

$(BUILD)/%.cu.o: %.cu $(BUILD)/flags
	@mkdir -p $(@D) && echo 'NVCC $<'
	@$(NVCC) $(nvcc_flags) -MMD -MF $(@:.o=.d) -c -o $@ $<

# OpenCL's kernels are compiled on the nodes, so the program holds their text.
$(BUILD)/%.cl.o: %.cl $(wildcard src/gpu/*.h src/gpu/*/*.cl src/workloads/*.h src/workloads/*/*.h) \
		packaging/embed-opencl.awk $(BUILD)/flags
	@mkdir -p $(@D) && echo 'EMBED $<'
	@awk -f packaging/embed-opencl.awk $< >$(@:.o=.c) && $(CC) $(CFLAGS) -c -o $@ $(@:.o=.c)

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: export FLAGS = $(compile) $(NVCC) $(nvcc_flags) $(LDFLAGS)
$(BUILD)/flags: always
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || { echo "$$FLAGS" >$@ && printf '%s := %s\n' \
		$(foreach name,$(remembered),$(name) $(call quote,$(subst $$,$$$$,$($(name))))) \
		>$(BUILD)/settings.mk; }

test:
	scripts/test

docs: all
	$(BUILD)/clusterrun help --markdown >docs/keys.md

format:
	clang-format -i $$(git ls-files -co --exclude-standard '*.c' '*.cpp' '*.h' '*.cu' '*.cuh' '*.cl')

clean:
	rm -rf $(BUILD)

print-%:
	@: $(info $($*))

include packaging/install.mk tests/tests.mk
-include $(objects:.o=.d)
