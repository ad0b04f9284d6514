// 3x3 convolution without padding.
enum { N = 32, K = 3 };

void conv2d(int img[N + K - 1][N + K - 1], int w[K][K], int out[N][N]) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      int acc = 0;
      for (int k = 0; k < K; k++)
        for (int l = 0; l < K; l++)
          acc += w[k][l] * img[i + k][j + l];
      out[i][j] = acc;
    }
}
