/* An extension that does not say that it can do without the GIL. */
#include <Python.h>

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "needs_gil"};

PyMODINIT_FUNC PyInit_needs_gil(void)
{
    return PyModuleDef_Init(&module);
}
