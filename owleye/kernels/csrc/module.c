/* owleye.kernels._native: the Python binding. Only cpu.py calls it, with addresses of checked tensors. */
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "job.h"

static const Kernels *supported[3]; /* the fastest first */
static int supported_count;

static PyObject *run(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {
        "instruction_set", "backward", "threads", "queries", "key_width", "dictionaries",
        "sizes", "query", "keys", "value_width", "temperature", "cuts", "values", "weights",
        "out", "threshold", "peak", "excess", "grad_out", "grad_peak", "grad_excess",
        "grad_query", "grad_keys", "grad_values", "grad_weights", NULL,
    };
    const char *name;
    int is_backward, threads;
    long long queries, key_width, dictionaries, value_width = 0;
    double temperature = 1;
    unsigned long long at[17] = {0};
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "spiLLLKKK|LdKKKKKKKKKKKKKK", names,
            &name, &is_backward, &threads, &queries, &key_width, &dictionaries,
            at, at + 1, at + 2, &value_width, &temperature, at + 3, at + 4, at + 5,
            at + 6, at + 7, at + 8, at + 9, at + 10, at + 11, at + 12,
            at + 13, at + 14, at + 15, at + 16))
        return NULL;
#define AT(i) ((void *)(uintptr_t)at[i])
    Job job = {
        .queries = queries, .key_width = key_width, .value_width = value_width, .dictionaries = dictionaries,
        .temperature = temperature, .threads = threads,
        .sizes = AT(0), .query = AT(1), .keys = AT(2), .cuts = AT(3), .values = AT(4), .weights = AT(5),
        .out = AT(6), .threshold = AT(7), .peak = AT(8), .excess = AT(9),
        .grad_out = AT(10), .grad_peak = AT(11), .grad_excess = AT(12),
        .grad_query = AT(13), .grad_keys = AT(14), .grad_values = AT(15), .grad_weights = AT(16),
    };
    for (int i = 0; i < supported_count; i++) {
        if (strcmp(name, supported[i]->name)) continue;
        PyThreadState *state = PyEval_SaveThread();
        bool done = is_backward ? supported[i]->backward(&job) : supported[i]->forward(&job);
        PyEval_RestoreThread(state);
        return done ? Py_BuildValue("") : PyErr_NoMemory();
    }
    return PyErr_Format(PyExc_ValueError, "this processor cannot run the %s kernels", name);
}

static PyObject *instruction_sets(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *names = PyTuple_New(supported_count);
    for (int i = 0; names && i < supported_count; i++) {
        PyObject *name = PyUnicode_FromString(supported[i]->name);
        if (!name || PyTuple_SetItem(names, i, name)) Py_CLEAR(names);
    }
    return names;
}

static PyMethodDef methods[] = {
    {"run", (PyCFunction)(void (*)(void))run, METH_VARARGS | METH_KEYWORDS, "Run one pass; see job.h."},
    {"instruction_sets", instruction_sets, METH_NOARGS, "The kernels that this processor runs, best first."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__native(void) {
    supported_count = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) supported[supported_count++] = &avx512_kernels;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        supported[supported_count++] = &avx2_kernels;
#endif
    supported[supported_count++] = &portable_kernels;
    return PyModule_Create(&definition);
}
