/* The two loops of a node's profile that matrix products cannot bound: triangles and shared neighbours.
 * motifs.py is the only caller. It passes contiguous arrays of the types named here. */
#include <Python.h>
#include <stdint.h>
#include <stdlib.h>

#define CHANNELS 4
#define MAX_LISTED 24 /* the longest list that count_walks is given */

/* Both loops jump to the list of each entry in turn, and would otherwise wait on memory each time. */
static inline void fetch_ahead(const int32_t *starts, const int32_t *lists, int64_t entry, int64_t entries) {
    if (entry + 16 >= entries) return;
    __builtin_prefetch(starts + lists[entry + 16]);
    __builtin_prefetch(lists + starts[lists[entry + 8]]);
}

/* For every triangle, add to each edge the product of the other two edges' weights. Edges point from
 * the earlier node to the later one, so a triangle is met once, from its first node. */
static void add_support(int64_t nodes, const int32_t *starts, const int32_t *later, const float *weight,
                        float *restrict support, int32_t *restrict edge_to) {
    for (int64_t u = 0; u < nodes; u++) {
        for (int64_t uv = starts[u]; uv < starts[u + 1]; uv++) edge_to[later[uv]] = (int32_t)uv + 1;
        for (int64_t uv = starts[u]; uv < starts[u + 1]; uv++) {
            fetch_ahead(starts, later, uv, starts[nodes]);
            int32_t v = later[uv];
            for (int64_t vw = starts[v]; vw < starts[v + 1]; vw++) {
                int64_t uw = (int64_t)edge_to[later[vw]] - 1;
                if (uw < 0) continue;
                const float *a = weight + uv * CHANNELS, *b = weight + vw * CHANNELS, *c = weight + uw * CHANNELS;
                for (int k = 0; k < CHANNELS; k++) support[uv * CHANNELS + k] += b[k] * c[k];
                for (int k = 0; k < CHANNELS; k++) support[vw * CHANNELS + k] += a[k] * c[k];
                for (int k = 0; k < CHANNELS; k++) support[uw * CHANNELS + k] += a[k] * b[k];
            }
        }
        for (int64_t uv = starts[u]; uv < starts[u + 1]; uv++) edge_to[later[uv]] = 0;
    }
}

/* Walk two steps from each node along the given lists. Per node, write the number of walks, the number
 * of pairs of walks that end together (squares), and the most walks that end at one node. */
static void count_walks(int64_t nodes, const int32_t *starts, const int32_t *next, float *restrict out,
                        uint8_t *restrict arrivals) {
    for (int64_t u = 0; u < nodes; u++) {
        int32_t ends[MAX_LISTED * MAX_LISTED];
        int64_t walks = 0, squares = 0, most = 0;
        for (int64_t uv = starts[u]; uv < starts[u + 1]; uv++) {
            fetch_ahead(starts, next, uv, starts[nodes]);
            for (int64_t vw = starts[next[uv]]; vw < starts[next[uv] + 1]; vw++) {
                ends[walks] = next[vw];
                walks += next[vw] != u;
            }
        }
        for (int64_t walk = 0; walk < walks; walk++) {
            int64_t before = arrivals[ends[walk]]++;
            squares += before;
            most = before >= most ? before + 1 : most;
        }
        for (int64_t walk = 0; walk < walks; walk++) arrivals[ends[walk]] = 0;
        out[3 * u] = (float)walks;
        out[3 * u + 1] = (float)squares;
        out[3 * u + 2] = (float)most;
    }
}

static PyObject *support(PyObject *self, PyObject *args) {
    long long nodes;
    unsigned long long starts, later, weight, out, scratch;
    if (!PyArg_ParseTuple(args, "LKKKKK", &nodes, &starts, &later, &weight, &out, &scratch)) return NULL;
    Py_BEGIN_ALLOW_THREADS
    add_support(nodes, (void *)(uintptr_t)starts, (void *)(uintptr_t)later, (void *)(uintptr_t)weight,
                (void *)(uintptr_t)out, (void *)(uintptr_t)scratch);
    Py_END_ALLOW_THREADS
    return Py_BuildValue("");
}

static PyObject *walks(PyObject *self, PyObject *args) {
    long long nodes;
    unsigned long long starts, next, out, scratch;
    if (!PyArg_ParseTuple(args, "LKKKK", &nodes, &starts, &next, &out, &scratch)) return NULL;
    Py_BEGIN_ALLOW_THREADS
    count_walks(nodes, (void *)(uintptr_t)starts, (void *)(uintptr_t)next, (void *)(uintptr_t)out,
                (void *)(uintptr_t)scratch);
    Py_END_ALLOW_THREADS
    return Py_BuildValue("");
}

static PyMethodDef methods[] = {
    {"support", support, METH_VARARGS, "Weighted triangles on each edge."},
    {"walks", walks, METH_VARARGS, "Two-step walks from each node."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_edges", NULL, 0, methods};

PyMODINIT_FUNC PyInit__edges(void) {
    PyObject *created = PyModule_Create(&module);
    if (created && (PyModule_AddIntMacro(created, CHANNELS) || PyModule_AddIntMacro(created, MAX_LISTED)))
        Py_CLEAR(created);
    return created;
}
