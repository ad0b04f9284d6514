/* OpenMP's runtime is not supported. These are declared so that a test driver may name them. */
#ifdef __cplusplus
extern "C" {
#endif
double omp_get_wtime(void);
int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void);
void omp_set_num_threads(int);
#ifdef __cplusplus
}
#endif
