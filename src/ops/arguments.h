/* The named arguments of zips and user ops. */
#ifndef TT_OPS_ARGUMENTS_H
#define TT_OPS_ARGUMENTS_H

#include "record/recorder.h"
#include "tutti/arg.h"

/* Checks an argument's kind, the length of its name, and its view's geometry or its type. */
tutti_status tt_arg_check(const tutti_arg *arg);

/* Notes a parameter of the open recording, if there is one, so that it can be set later. */
tutti_status tt_arg_declare(tutti_recorder *rec, const tutti_arg *arg, const char *name);

/* One part of a parameter, with its value. */
tt_scalar tt_arg_scalar(const tutti_arg *arg, const char *name, int part);

#endif
