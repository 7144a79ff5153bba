# cargo build --release -p c_host
# make -C examples/c_host cpu     # or `cuda`, which needs the CUDA toolkit
BUILT ?= $(abspath ../../target/release)
OUT ?= $(BUILT)
CUDA_HOME ?= /usr/local/cuda
CFLAGS ?= -std=c99 -O2 -Wall -Wextra
RUST = -L"$(BUILT)" -Wl,-rpath,"$(BUILT)" -lc_host -pthread
CUDA = -isystem "$(CUDA_HOME)/include" -L"$(CUDA_HOME)/lib64" -L"$(CUDA_HOME)/lib64/stubs" -lcudart_static -lcuda -ldl -lrt

.PHONY: cpu cuda

cpu:
	$(CC) $(CFLAGS) cpu_host.c -o "$(OUT)/cpu_host" $(RUST)
	$(RUNNER) "$(OUT)/cpu_host"

cuda:
	$(CC) $(CFLAGS) cuda_host.c -o "$(OUT)/cuda_host" $(RUST) $(CUDA)
	$(RUNNER) "$(OUT)/cuda_host"
