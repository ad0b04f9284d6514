// The positive part of 4096 elements.
void relu(const int *x, int *y) {
  for (int i = 0; i < 4096; i++)
    y[i] = x[i] > 0 ? x[i] : 0;
}
