// B[k] = A[i][j][k]; the last (i, j) decides what B holds.
void seed_copy(int A[][8][6], int B[]) {
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 8; j++)
      for (int k = 0; k < 6; k++)
        B[k] = A[i][j][k];
}
