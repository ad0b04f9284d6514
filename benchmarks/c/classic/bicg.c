// The two products of a BiCG step in one sweep over A: s = A^T r and q = A p.
#define N 64
#define M 56

void bicg(int A[][M], const int *p, const int *r, int *s, int *q) {
  int i, j;
  for (j = 0; j < M; j++)
    s[j] = 0;
  for (i = 0; i < N; i++) {
    q[i] = 0;
    for (j = 0; j < M; j++) {
      s[j] += r[i] * A[i][j];
      q[i] += A[i][j] * p[j];
    }
  }
}
