// Counts 4096 samples in [-500, 500) into 32 bins.
void histogram(const int *x, int *bins) {
  for (int i = 0; i < 4096; i++)
    bins[(x[i] + 500) * 32 / 1000]++;
}
