// In-place radix-2 FFT in fixed point. Twiddles are Q14, and each stage halves its outputs.
#define STAGES 9
#define N (1 << STAGES)

void fft(int *re, int *im, const int *wr, const int *wi) {
  for (int i = 0; i < N; i++) {
    int r = 0;
    for (int b = 0; b < STAGES; b++)
      r = r << 1 | (i >> b & 1);
    if (i < r) {
      int x = re[i], y = im[i];
      re[i] = re[r];
      im[i] = im[r];
      re[r] = x;
      im[r] = y;
    }
  }
  for (int s = 0; s < STAGES; s++) {
    int half = 1 << s, stride = N / 2 >> s;
    for (int g = 0; g < N; g += 2 * half)
      for (int k = 0; k < half; k++) {
        int top = g + k, bottom = top + half;
        int c = wr[k * stride], d = wi[k * stride];
        int tr = (c * re[bottom] - d * im[bottom]) >> 14;
        int ti = (c * im[bottom] + d * re[bottom]) >> 14;
        int ur = re[top], ui = im[top];
        re[bottom] = (ur - tr) >> 1;
        im[bottom] = (ui - ti) >> 1;
        re[top] = (ur + tr) >> 1;
        im[top] = (ui + ti) >> 1;
      }
  }
}
