// Matrix product C += A B.
#define N 32

void gemm(int (*A)[N], int (*B)[N], int (*C)[N]) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        C[i][j] += A[i][k] * B[k][j];
}
