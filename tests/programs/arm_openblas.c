/* Stands in for an OpenBLAS that was built for ARMV8, with $CONFIGURATION. Only dgemm works. */
#include <stdlib.h>

const char *openblas_get_corename(void);
const char *openblas_get_config(void);
void openblas_set_num_threads(int count);
void cblas_dgemm(int order, int a_form, int b_form, int rows, int columns, int inner, double alpha,
                 const double *a, int a_stride, const double *b, int b_stride, double beta,
                 double *c, int c_stride);
void cblas_sgemm(void);
void ssyevd_(void);
void dsyevd_(void);

const char *openblas_get_corename(void) {
    return "ARMV8";
}

const char *openblas_get_config(void) {
    return getenv("CONFIGURATION");
}

void openblas_set_num_threads(int count) {
    (void)count;
}

void cblas_dgemm(int order, int a_form, int b_form, int rows, int columns, int inner, double alpha,
                 const double *a, int a_stride, const double *b, int b_stride, double beta,
                 double *c, int c_stride) {
    (void)order, (void)a_form, (void)b_form, (void)alpha, (void)beta;
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            double sum = 0;
            for (int k = 0; k < inner; k++)
                sum += a[row * a_stride + k] * b[k * b_stride + column];
            c[row * c_stride + column] = sum;
        }
    }
}

void cblas_sgemm(void) {
    abort();
}

void ssyevd_(void) {
    abort();
}

void dsyevd_(void) {
    abort();
}
