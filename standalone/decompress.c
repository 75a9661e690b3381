/* Calls liblz4, libzstd, libsnappy and libxxhash. Decompression writes only into the buffer that it is given. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <lz4.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <xxhash.h>
#include <zstd.h>

static PyObject *Error;

static PyObject *fail(const char *reason) {
    PyErr_SetString(Error, reason);
    return NULL;
}

static PyObject *release(Py_buffer *input, Py_buffer *output, PyObject *result) {
    PyBuffer_Release(input);
    PyBuffer_Release(output);
    return result;
}

static void free_zstd(PyObject *stream) { ZSTD_freeDCtx(PyCapsule_GetPointer(stream, "zstd")); }

static PyObject *zstd_stream(PyObject *module, PyObject *unused) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context) return PyErr_NoMemory();
    PyObject *stream = PyCapsule_New(context, "zstd", free_zstd);
    if (!stream) ZSTD_freeDCtx(context);
    return stream;
}

/* (stream, input, output) -> (bytes read, bytes written, whether it stopped at the end of a frame) */
static PyObject *zstd_step(PyObject *module, PyObject *args) {
    PyObject *stream;
    Py_buffer input, output;
    if (!PyArg_ParseTuple(args, "Oy*w*", &stream, &input, &output)) return NULL;
    ZSTD_DCtx *context = PyCapsule_GetPointer(stream, "zstd");
    if (!context) return release(&input, &output, NULL);
    ZSTD_inBuffer from = {input.buf, input.len, 0};
    ZSTD_outBuffer to = {output.buf, output.len, 0};
    size_t status;
    Py_BEGIN_ALLOW_THREADS
    do status = ZSTD_decompressStream(context, &to, &from);
    while (status == 0 && from.pos < from.size);
    Py_END_ALLOW_THREADS
    if (ZSTD_isError(status)) return release(&input, &output, fail(ZSTD_getErrorName(status)));
    return release(&input, &output, Py_BuildValue("nnN", from.pos, to.pos, PyBool_FromLong(status == 0)));
}

/* (input, output) -> (bytes read, bytes written, whether it stopped at the end of a frame) */
static PyObject *lz4_frames(PyObject *module, PyObject *args) {
    Py_buffer input, output;
    if (!PyArg_ParseTuple(args, "y*w*", &input, &output)) return NULL;
    LZ4F_dctx *context;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        return release(&input, &output, PyErr_NoMemory());
    size_t read = 0, written = 0, status;
    Py_BEGIN_ALLOW_THREADS
    do {
        size_t taken = input.len - read, given = output.len - written;
        status = LZ4F_decompress(context, output.buf + written, &given, input.buf + read, &taken, NULL);
        read += taken;
        written += given;
    } while (status == 0 && read < (size_t)input.len);
    Py_END_ALLOW_THREADS
    LZ4F_freeDecompressionContext(context);
    if (LZ4F_isError(status)) return release(&input, &output, fail(LZ4F_getErrorName(status)));
    return release(&input, &output, Py_BuildValue("nnN", read, written, PyBool_FromLong(status == 0)));
}

/* (input, output) -> bytes written */
static PyObject *lz4_block(PyObject *module, PyObject *args) {
    Py_buffer input, output;
    if (!PyArg_ParseTuple(args, "y*w*", &input, &output)) return NULL;
    int written = -1;
    if (input.len <= INT_MAX)
        written = LZ4_decompress_safe(input.buf, output.buf, input.len, Py_MIN(output.len, INT_MAX));
    return release(&input, &output, written < 0 ? fail("a block is invalid") : PyLong_FromLong(written));
}

/* (input) -> the size that the block states */
static PyObject *snappy_length(PyObject *module, PyObject *args) {
    Py_buffer input;
    if (!PyArg_ParseTuple(args, "y*", &input)) return NULL;
    size_t length;
    snappy_status status = snappy_uncompressed_length(input.buf, input.len, &length);
    PyBuffer_Release(&input);
    return status == SNAPPY_OK ? PyLong_FromSize_t(length) : fail("a block's header is invalid");
}

/* (input, output) -> bytes written */
static PyObject *snappy_block(PyObject *module, PyObject *args) {
    Py_buffer input, output;
    if (!PyArg_ParseTuple(args, "y*w*", &input, &output)) return NULL;
    size_t written = output.len;
    snappy_status status = snappy_uncompress(input.buf, input.len, output.buf, &written);
    return release(&input, &output, status == SNAPPY_OK ? PyLong_FromSize_t(written) : fail("a block is invalid"));
}

/* (input, output, whether to use LZ4 and not zstd) -> bytes written */
static PyObject *compress_frame(PyObject *module, PyObject *args) {
    Py_buffer input, output;
    int is_lz4;
    if (!PyArg_ParseTuple(args, "y*w*p", &input, &output, &is_lz4)) return NULL;
    size_t written = is_lz4 ? LZ4F_compressFrame(output.buf, output.len, input.buf, input.len, NULL)
                            : ZSTD_compress(output.buf, output.len, input.buf, input.len, ZSTD_CLEVEL_DEFAULT);
    int has_failed = is_lz4 ? LZ4F_isError(written) : ZSTD_isError(written);
    return release(&input, &output, has_failed ? fail("it cannot be compressed") : PyLong_FromSize_t(written));
}

/* (input) -> its hash, with the seed 0 */
static PyObject *xxh32(PyObject *module, PyObject *args) {
    Py_buffer input;
    if (!PyArg_ParseTuple(args, "y*", &input)) return NULL;
    XXH32_hash_t hash = XXH32(input.buf, input.len, 0);
    PyBuffer_Release(&input);
    return PyLong_FromUnsignedLong(hash);
}

static PyMethodDef methods[] = {
    {"compress_frame", compress_frame, METH_VARARGS},
    {"xxh32", xxh32, METH_VARARGS},
    {"zstd_stream", zstd_stream, METH_NOARGS},
    {"zstd_step", zstd_step, METH_VARARGS},
    {"lz4_frames", lz4_frames, METH_VARARGS},
    {"lz4_block", lz4_block, METH_VARARGS},
    {"snappy_length", snappy_length, METH_VARARGS},
    {"snappy_block", snappy_block, METH_VARARGS},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_decompress", .m_size = -1, .m_methods = methods};

PyMODINIT_FUNC PyInit__decompress(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    Error = PyErr_NewException("_decompress.Error", NULL, NULL);
    if (PyModule_AddObjectRef(module, "Error", Error) < 0) Py_CLEAR(module);
    return module;
}
