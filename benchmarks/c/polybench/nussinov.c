// Nussinov RNA folding: best[i][j] is the most nested pairs within seq[i..j]. Two bases pair when
// their codes sum to 3 and they are not neighbours.
#define N 60
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef char base;

void nussinov(base seq[N], int best[N][N]) {
  for (int i = N - 1; i >= 0; i--)
    for (int j = i + 1; j < N; j++) {
      if (j - 1 >= 0)
        best[i][j] = MAX(best[i][j], best[i][j - 1]);
      if (i + 1 < N)
        best[i][j] = MAX(best[i][j], best[i + 1][j]);
      if (j - 1 >= 0 && i + 1 < N) {
        if (i < j - 1)
          best[i][j] = MAX(best[i][j], best[i + 1][j - 1] + (seq[i] + seq[j] == 3));
        else
          best[i][j] = MAX(best[i][j], best[i + 1][j - 1]);
      }
      for (int k = i + 1; k < j; k++)
        best[i][j] = MAX(best[i][j], best[i][k] + best[k + 1][j]);
    }
}
