/* The values of a zip's expressions: their types, promotion, and operations on them. Complex
 * arithmetic is spelt out here in real nodes. A mistake sets the chain's status and the message. */
#ifndef TT_OPS_ZIP_VALUE_H
#define TT_OPS_ZIP_VALUE_H

#include "core/chain.h"

typedef struct tt_value {
    tutti_type type; /* i32, u32, i64, u64, f32, f64, c64 or c128 */
    tt_ref part[2];
    bool weak;   /* its precision came from literals alone, so it takes that of what it meets */
    bool truth;  /* known to be 0 or 1 */
    double most; /* of a weak integer: a bound on its magnitude */
} tt_value;

/* Fails the chain, unless it has failed already. Returns a value to carry on with. */
__attribute__((format(printf, 2, 3))) tt_value tt_value_fail(tt_chain *chain, const char *format,
                                                             ...);

tt_value tt_value_integer(tt_chain *chain, uint64_t literal);
tt_value tt_value_real(tt_chain *chain, double literal);

/* The value of one or two nodes that hold a number of the stored type `type`. */
tt_value tt_value_of(tutti_type type, tt_ref first, tt_ref second);

static inline bool tt_value_is_complex(tt_value value)
{
    return tt_type_in(value.type, TT_COMPLEX_FAMILY);
}

/* As a store to `type` and a load would leave it. A complex value does not become real. */
tt_value tt_value_cast(tt_chain *chain, tt_value value, tutti_type type);

/* Whether it is not zero. */
tt_value tt_value_truth(tt_chain *chain, tt_value value);

tt_value tt_value_select(tt_chain *chain, tt_ref condition, tt_value yes, tt_value no);

/* One of functions.def, on as many `arguments` as it takes. */
tt_value tt_value_apply(tt_chain *chain, tt_function function, const tt_value *arguments);

/* Any function or cast by its name. Returns false if there is none. */
bool tt_value_call(tt_chain *chain, const char *name, const tt_value *arguments, int count,
                   tt_value *result);

#endif
