// Matrix-vector product y = A x.
#define N 64

void gemv(int A[][N], const int *x, int *y) {
  for (int i = 0; i < N; i++) {
    const int *row = A[i];
    int acc = 0;
    for (int j = 0; j < N; j++)
      acc += row[j] * x[j];
    y[i] = acc;
  }
}
