/* A card of compute capability 8.0 whose memory is the host's and whose kernels do nothing.
   It prints each kernel's name as it is launched. Every call that is not here succeeds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct properties { /* how cudaDeviceProp begins in CUDA 13 */
  char name[284];
  size_t memory, shared;
  int registers, warp;
  size_t pitch;
  int threads, block[3], grid[3];
  size_t constants;
  int major, minor;
  size_t alignments[2];
  int processors;
};
static const struct properties card = {
    "stub", 1L << 34, 1 << 16, 1 << 16, 32, 1L << 31, 1024, {1024, 1024, 64},
    {1 << 30, 65535, 65535}, 1 << 16, 8, 0, {512, 32}, 108};

int cudaGetDeviceCount(int *count) { return *count = 1, 0; }
int cudaGetDevice(int *device) { return *device = 0; }
int cudaGetDeviceProperties(struct properties *out) { return *out = card, 0; }
int cudaMemGetInfo(size_t *spare, size_t *all) { return *spare = *all = card.memory, 0; }
int cudaStreamIsCapturing(void *stream, int *status) { return *status = 0; }
int cudaMalloc(void **out, size_t size) { return *out = calloc(size + 256, 1), 0; }
int cudaMallocHost(void **out, size_t size) { return cudaMalloc(out, size); }
int cudaMemcpy(void *to, void *from, size_t size) { return memmove(to, from, size), 0; }
int cudaMemcpyAsync(void *to, void *from, size_t size) { return cudaMemcpy(to, from, size); }

static struct { void *address; char *name; } kernels[1 << 17];
static int count;

void __cudaRegisterFunction(void *binary, void *address, char *name) {
  kernels[count].address = address;
  kernels[count++].name = name;
}

int __cudaGetKernel(char **kernel, void *address) {
  for (int n = 0; n < count; n++)
    if (kernels[n].address == address) *kernel = kernels[n].name;
  return 0;
}

int __cudaLaunchKernel(char *kernel) { return printf("kernel %s\n", kernel), fflush(stdout); }
