// Normalised lattice filter: each section rotates the forward signal against its delayed state.
#define ORDER 16
#define N 128

void latnrm(const float x[N], const float k[ORDER], const float c[ORDER], const float v[ORDER + 1],
            float state[ORDER + 1], float y[N]) {
  for (int n = 0; n < N; n++) {
    float f = x[n];
    for (int m = 0; m < ORDER; m++) {
      float delayed = state[m + 1];
      state[m] = k[m] * f + c[m] * delayed;
      f = c[m] * f - k[m] * delayed;
    }
    state[ORDER] = f;
    float acc = 0;
    for (int m = 0; m <= ORDER; m++)
      acc += v[m] * state[m];
    y[n] = acc;
  }
}
