# make               each variant whose compiler is here, and nbody-study.yaml, which runs them
# make nbody-cuda    one variant
# make GPU=sm_53     for GCC: the GPU's architecture or an older one (CUDA 13 needs sm_75 or later)

gpu_variants := cuda openacc openmp fortran stdpar-gpu
cpu_variants := threads stdpar-cpu
variants := $(gpu_variants) $(cpu_variants)

# Without the semicolon, make before 4.3 skips the shell and looks for a program named `command`.
which = $(shell command -v $1;)
succeeds = $(shell { $1; } >/dev/null 2>&1 && echo yes)

GPU ?= sm_80
NVC ?= $(call which,nvc)
NVCXX ?= $(call which,nvc++)
# JetPack keeps nvcc off the PATH.
NVCC ?= $(firstword $(call which,nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
ifeq ($(origin FC),default)
FC := gfortran
endif

optimize := -O3 -fno-math-errno -Wall -Wextra
offload = -foffload=nvptx-none -foffload-options=nvptx-none=-misa=$(GPU) \
	-fno-stack-protector -fcf-protection=none -no-pie
# $(call offloads,COMPILER,LANGUAGE). Debian's GCC takes the options even without the back end.
offloads = $(call succeeds,$1 $(offload) -fsyntax-only -x $2 /dev/null && \
	test -x "$$($1 -print-prog-name=accel/nvptx-none/mkoffload)")

# For each variant: its compiler, whether that is here, and what to say if it is not.
ifneq ($(NVC),)
compile_threads = $(NVC) -fast -mp
compile_openacc = $(NVC) -fast -acc=gpu
compile_openmp = $(NVC) -fast -mp=gpu -DOFFLOAD
have_openacc = $(call which,$(NVC))
else
compile_threads = $(CC) $(optimize) -fopenmp
compile_openacc = $(CC) $(optimize) -fopenacc $(offload)
# See pull_of in nbody.c.
compile_openmp = $(CC) $(optimize) -fopenmp -DOFFLOAD $(offload) \
	-funsafe-math-optimizations -fno-associative-math
have_openacc = $(call offloads,$(CC),c)
endif
have_threads = yes
have_openmp = $(have_openacc)
needs_openacc = nvc, or GCC 12 or later with gcc-offload-nvptx
needs_openmp = $(needs_openacc)

# With denormals flushed, rsqrtf is one instruction.
compile_cuda = $(or $(NVCC),nvcc) -O3 -ftz=true -Xcompiler -Wall,-Wextra
have_cuda = $(call which,$(NVCC))
needs_cuda = nvcc

compile_fortran = $(FC) $(optimize) -fopenacc $(offload)
have_fortran = $(call offloads,$(FC),f95)
needs_fortran = gfortran 12 or later with gcc-offload-nvptx

compile_stdpar-gpu = $(or $(NVCXX),nvc++) -std=c++17 -fast -stdpar=gpu -DOFFLOAD
have_stdpar-gpu = $(call which,$(NVCXX))
needs_stdpar-gpu = nvc++

# The sums may be reordered, which the threads variant's simd directive allows too.
compile_stdpar-cpu = $(CXX) -std=c++17 $(optimize) \
	-fassociative-math -fno-signed-zeros -fno-trapping-math
have_stdpar-cpu = $(call succeeds,$(CXX) -std=c++17 -M -x c++ /dev/null \
	-include execution -include tbb/global_control.h)
needs_stdpar-cpu = g++ 9 or later with libtbb-dev

found := $(foreach v,$(variants),$(if $(have_$v),$v))

.PHONY: all clean
all: $(addprefix nbody-,$(found))
	@$(foreach v,$(filter-out $(found),$(variants)),echo 'skipped $v: it needs $(needs_$v)';)
	@{ echo '# Written by make: porting.yaml, with the variants that could be built here.'; \
	  sed '/^#/d; /variant:/d' porting.yaml; \
	  $(foreach v,$(filter $(gpu_variants),$(found)),echo '  - {vars: {variant: $v}}';) \
	  $(foreach v,$(filter $(cpu_variants),$(found)), \
	    echo '  - {vars: {variant: $v}, device: cpu, threads: all}';) \
	} >nbody-study.yaml

nbody-main.o: main.c nbody.h Makefile
	$(CC) $(optimize) $(CFLAGS) -c -o $@ $<

nbody-threads nbody-openacc nbody-openmp: nbody-%: nbody.c nbody-main.o
	$(compile_$*) $(CFLAGS) -o $@ $^ -lm

nbody-cuda: nbody.cu nbody-main.o
	$(compile_cuda) $(NVCCFLAGS) -o $@ $^

nbody-fortran: nbody.f90 nbody-main.o
	$(compile_fortran) $(FFLAGS) -o $@ $^
	@rm -f nbody.mod

nbody-stdpar-gpu: nbody.cpp nbody-main.o
	$(compile_stdpar-gpu) $(CXXFLAGS) -o $@ $^

nbody-stdpar-cpu: nbody.cpp nbody-main.o
	$(compile_stdpar-cpu) $(CXXFLAGS) -o $@ $^ -ltbb

clean:
	rm -f $(addprefix nbody-,$(variants)) nbody-main.o nbody-study.yaml
