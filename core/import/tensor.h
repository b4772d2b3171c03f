/* TensorProto and SparseTensorProto. */
#ifndef AS_IMPORT_TENSOR_H
#define AS_IMPORT_TENSOR_H

#include "core/import/wire.h"

as_model_constant as_read_tensor(as_reader *reader, as_bytes message);
/* It is spread out to a dense one. */
as_model_constant as_read_sparse_tensor(as_reader *reader, as_bytes message);

#endif
