# Unit tests (cmocka), fuzz targets and the benchmarks' baselines; included by the top Makefile.

unit_tests := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
baselines := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c)) \
	$(if $(filter 1,$(CUDA)),$(patsubst %.cu,$(BUILD)/%,$(wildcard tests/bench/*.cu)))

.PHONY: unit-tests baselines
unit-tests: $(unit_tests) $(BUILD)/tests/clusterrun-set-speeds $(BUILD)/tests/opencl-programs
baselines: $(baselines)

$(BUILD)/tests/unit/%: tests/unit/%.c $(archive)
	@mkdir -p $(@D) && echo 'CC $<'
	@$(compile) $(LDFLAGS) -o $@ $< $(TEST_LINK) $(archive) $(libraries) \
		$(shell $(PKG_CONFIG) --libs cmocka)

$(BUILD)/tests/unit/sampler_test: TEST_LINK = -Wl,--wrap=poll,--wrap=clock_now

# The program with a simulated clock in its speed trials, for tests/balance.bats.
set_speeds := $(BUILD)/tests/programs/set_speeds.c.o
$(BUILD)/tests/clusterrun-set-speeds: $(set_speeds) $(main_object) $(archive)
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=pi_workload,--wrap=clock_now -o $@ $^ $(libraries)

$(BUILD)/tests/opencl-programs: tests/programs/opencl_programs.c $(archive)
	@$(compile) $(LDFLAGS) -Wl,--wrap=opencl_compile,--wrap=opencl_launch -o $@ $< $(archive) $(libraries)

# The fuzz targets go into the test that replays their cases, and into scripts/fuzz's program.
fuzz_objects := $(patsubst %,$(BUILD)/%.o,$(filter-out %/libfuzzer.c,$(wildcard tests/fuzz/*.c)))
fuzz_link := $(fuzz_objects) -Wl,--wrap=poll,--wrap=process_output
$(BUILD)/tests/unit/fuzz_test: TEST_LINK = $(fuzz_link)
$(BUILD)/tests/unit/fuzz_test: $(fuzz_objects)

$(BUILD)/fuzzer: tests/fuzz/libfuzzer.c $(fuzz_objects) $(archive)
	@$(compile) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< $(fuzz_link) $(archive) $(libraries)

# Baselines get the flags that the product denies itself. BENCH_LIBS is set for each target.
baseline_flags := -O3 -march=native -ffast-math $(if $(filter avx512,$(isas)),-mprefer-vector-width=512)
$(BUILD)/tests/bench/%: tests/bench/%.c $(wildcard tests/bench/*.h) $(BUILD)/flags
	@mkdir -p $(@D) && echo 'CC $<'
	@$(CC) $(c_flags) $(baseline_flags) -o $@ $< $(BENCH_LIBS) -lm

$(BUILD)/tests/bench/%: tests/bench/%.cu $(wildcard tests/bench/*.h) $(BUILD)/flags
	@mkdir -p $(@D) && echo 'NVCC $<'
	@$(NVCC) $(nvcc_flags) -o $@ $< $(BENCH_LIBS)

$(BUILD)/tests/bench/peak_cpu: baseline_flags += -fno-unsafe-math-optimizations -ffp-contract=fast
$(BUILD)/tests/bench/empty_mpi: BENCH_LIBS = $(MPI_LIBS)
$(BUILD)/tests/bench/eigen_cpu: BENCH_LIBS = -l:libopenblas.so.0
$(BUILD)/tests/bench/eigen_gpu $(BUILD)/tests/bench/linpack_gpu: BENCH_LIBS = -lcusolver
$(BUILD)/tests/bench/matmul_cpu: BENCH_LIBS = -l:libopenblas.so.0 \
	$(if $(shell $(PKG_CONFIG) --exists libxsmm && echo yes),-lxsmm -ldl -lrt)
$(BUILD)/tests/bench/matmul_gpu $(BUILD)/tests/bench/emulation_gpu: BENCH_LIBS = -lcublas

# make bench ONLY="pi launch" runs some of tests/bench/*.sh.
bench: all baselines
	@MAKEFLAGS= BUILD=$(BUILD) tests/bench/run $(ONLY)

-include $(unit_tests:=.d) $(fuzz_objects:.o=.d) $(set_speeds:.o=.d)
