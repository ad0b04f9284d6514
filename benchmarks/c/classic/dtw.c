// Dynamic time warping of two series. Returns the total distance.
#include <stdlib.h>

#define N 64

static inline int min(int a, int b) { return a < b ? a : b; }

int dtw(const int s[N], const int t[N], int D[N][N]) {
  D[0][0] = abs(s[0] - t[0]);
  for (int j = 1; j < N; j++)
    D[0][j] = abs(s[0] - t[j]) + D[0][j - 1];
  for (int i = 1; i < N; i++)
    D[i][0] = abs(s[i] - t[0]) + D[i - 1][0];
  for (int i = 1; i < N; i++)
    for (int j = 1; j < N; j++)
      D[i][j] = abs(s[i] - t[j]) + min(min(D[i - 1][j], D[i][j - 1]), D[i - 1][j - 1]);
  return D[N - 1][N - 1];
}
