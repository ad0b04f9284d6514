// 32-tap FIR filter over 256 outputs.
#define TAPS 32

void fir(const int *x, const int *h, int *y) {
  for (int i = 0; i < 256; i++) {
    int acc = 0;
    for (int j = 0; j < TAPS; j++)
      acc += h[j] * x[i + TAPS - 1 - j];
    y[i] = acc;
  }
}
