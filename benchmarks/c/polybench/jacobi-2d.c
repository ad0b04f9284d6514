// 20 double steps of a five-point average: A to B and back.
#define N 30

static void sweep(double from[N][N], double to[N][N]) {
  for (int i = 1; i < N - 1; i++)
    for (int j = 1; j < N - 1; j++)
      to[i][j] =
          0.2 * (from[i][j] + from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

void jacobi_2d(double A[N][N], double B[N][N]) {
  for (int t = 0; t < 20; t++) {
    sweep(A, B);
    sweep(B, A);
  }
}
