/* Comes before each of the library's files in the model, and passes the memory order of every
 * atomic operation through model_order. */
#ifndef TUTTI_TESTS_ORDERS_H
#define TUTTI_TESTS_ORDERS_H

#include <stdatomic.h>

/* Returns `order`, or relaxed at the one site that MODEL_WEAKEN names. With MODEL_WEAKEN=list it
 * prints each ordered site when that is first reached. */
int model_order(const char *site, const char *object, int order);

#define MODEL_QUOTE_(x) #x
#define MODEL_QUOTE(x) MODEL_QUOTE_(x)
#define MODEL_ORDER(object, order) model_order(__FILE__ ":" MODEL_QUOTE(__LINE__), #object, order)

#undef atomic_load
#undef atomic_store
#undef atomic_exchange
#undef atomic_fetch_add
#undef atomic_fetch_sub
#undef atomic_load_explicit
#undef atomic_store_explicit

#ifdef __clang__
#define atomic_load_explicit(object, order) __c11_atomic_load(object, MODEL_ORDER(object, order))
#define atomic_store_explicit(object, value, order)                                                \
    __c11_atomic_store(object, value, MODEL_ORDER(object, order))
#else
#define atomic_load_explicit(object, order)                                                        \
    ({                                                                                             \
        __typeof__((void)0, *(object)) loaded_;                                                    \
        __atomic_load(object, &loaded_, MODEL_ORDER(object, order));                               \
        loaded_;                                                                                   \
    })
#define atomic_store_explicit(object, value, order)                                                \
    __atomic_store(object, &(__typeof__((void)0, *(object))){value}, MODEL_ORDER(object, order))
#endif

#define atomic_load(object) atomic_load_explicit(object, memory_order_seq_cst)
#define atomic_store(object, value) atomic_store_explicit(object, value, memory_order_seq_cst)
#define atomic_exchange(object, value)                                                             \
    atomic_exchange_explicit(object, value, MODEL_ORDER(object, memory_order_seq_cst))
#define atomic_fetch_add(object, value)                                                            \
    atomic_fetch_add_explicit(object, value, MODEL_ORDER(object, memory_order_seq_cst))
#define atomic_fetch_sub(object, value)                                                            \
    atomic_fetch_sub_explicit(object, value, MODEL_ORDER(object, memory_order_seq_cst))

#endif
