// A 16-tap FIR filter over 128 outputs: y[i] = the sum over j of h[j] * x[i + j].
#define TAPS 16
#define N 128

void fir(const int x[N + TAPS - 1], const int h[TAPS], int y[N]) {
  for (int i = 0; i < N; i++) {
    int sum = 0;
    for (int j = 0; j < TAPS; j++)
      sum += h[j] * x[i + j];
    y[i] = sum;
  }
}
