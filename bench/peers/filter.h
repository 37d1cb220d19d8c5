// The work that the pipelines do on each tile.
#pragma once

constexpr unsigned THREADS = 256, TILE = 4096, TAPS = 4;

__device__ inline unsigned filter(unsigned hash, unsigned rank, const unsigned* tile) {
#pragma unroll
  for (unsigned step = 0; step < TILE / THREADS * TAPS; ++step) {
    hash = hash * 3 + tile[(rank + 33 * (step % TAPS)) % THREADS + step / TAPS * THREADS];
  }
  return hash;
}
