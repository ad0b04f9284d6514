// Sparse y = A x, with A in CSR form.
void spmv(const int *row_ptr, const int *col, const int *val, const int *x, int *y) {
  for (int i = 0; i < 256; i++) {
    int acc = 0;
    for (int k = row_ptr[i]; k < row_ptr[i + 1]; k++)
      acc += val[k] * x[col[k]];
    y[i] = acc;
  }
}
