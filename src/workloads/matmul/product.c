#include "workloads/matmul/product.h"

bool product_is_small(const Product *product) {
    return product->rows <= MATMUL_SMALL && product->inner <= MATMUL_SMALL &&
           product->columns <= MATMUL_SMALL;
}

ProductBytes product_bytes(const Product *product) {
    size_t each = (size_t)product->count * real_size(product->single);
    return (ProductBytes){.a = each * product->rows * product->inner,
                          .b = each * product->inner * product->columns,
                          .c = each * product->rows * product->columns};
}

double product_data_bytes(const Product *product, double rows, double matrices) {
    return (double)real_size(product->single) *
           (rows * ((double)product->inner + product->columns) +
            matrices * product->inner * product->columns);
}

Range product_block(const Product *product, Range rows, int64_t wanted) {
    int64_t height = product->rows, above = rows.begin % height;
    if (above > 0 || wanted < height || range_length(rows) < height)
        return range_start(rows, wanted < height - above ? wanted : height - above);
    int64_t whole = range_length(rows) / height, matrices = (wanted - 1) / height + 1;
    return range_start(rows, (matrices < whole ? matrices : whole) * height);
}

ProductBytes product_offsets(const Product *product, Range block) {
    const size_t real = real_size(product->single), row = (size_t)block.begin;
    return (ProductBytes){.a = real * row * product->inner,
                          .b = real * (row / product->rows) * product->inner * product->columns,
                          .c = real * row * product->columns};
}

Product product_part(const Product *product, Range block) {
    Product part = *product;
    part.rows = range_length(block) < product->rows ? (int)range_length(block) : product->rows;
    part.count = range_length(block) / part.rows;
    if (product->c) {
        const ProductBytes offsets = product_offsets(product, block);
        part.a = (char *)product->a + offsets.a;
        part.b = (char *)product->b + offsets.b;
        part.c = (char *)product->c + offsets.c;
    }
    return part;
}

Range product_operand_rows(const Product *product, Operand operand, Range rows) {
    if (operand == OPERAND_A)
        return rows;
    return (Range){rows.begin / product->rows * product->inner,
                   ((rows.end - 1) / product->rows + 1) * product->inner};
}

int product_row_length(const Product *product, Operand operand) {
    return operand == OPERAND_A ? product->inner : product->columns;
}

void *product_operand_row(const Product *product, Operand operand, int64_t row) {
    return real_at(operand == OPERAND_A ? product->a : product->b,
                   row * product_row_length(product, operand), product->single);
}
