// All-pairs shortest paths, in place.
#define N 60
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void floyd_warshall(int dist[N][N]) {
  for (int k = 0; k < N; k++)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        dist[i][j] = MIN(dist[i][j], dist[i][k] + dist[k][j]);
}
