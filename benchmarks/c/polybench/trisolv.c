// Solves L x = b by forward substitution, with L lower triangular.
#define N 40

void trisolv(double L[N][N], double x[N], double b[N]) {
  for (int i = 0; i < N; i++) {
    x[i] = b[i];
    for (int j = 0; j < i; j++)
      x[i] -= L[i][j] * x[j];
    x[i] /= L[i][i];
  }
}
