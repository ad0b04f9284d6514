// y[i] = a * x[i] + y[i] for i < n, with n given at run time.
void axpy(int n, int a, const int *x, int *y) {
  for (int i = 0; i < n; i++)
    y[i] = a * x[i] + y[i];
}
