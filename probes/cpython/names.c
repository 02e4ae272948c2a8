#include "Python.h"

#include "names.h"
#include "opcodes.h"

#define FAMILY_ROW(number, name, family) [number] = family,
const uint8_t evalsnoop_cpython_families[] = {EVALSNOOP_EACH_OPCODE(FAMILY_ROW)};

struct evalsnoop_text evalsnoop_cpython_text(PyObject *string)
{
    if (!string || !PyUnicode_Check(string))
        return (struct evalsnoop_text){NULL, 0, 0};
    return (struct evalsnoop_text){PyUnicode_DATA(string), (size_t)PyUnicode_GET_LENGTH(string),
                                   PyUnicode_KIND(string)};
}

bool evalsnoop_cpython_starts_with(PyObject *string, const char *ascii)
{
    struct evalsnoop_text text = evalsnoop_cpython_text(string);
    size_t i = 0;
    while (ascii[i] && i < text.length &&
           PyUnicode_READ(text.width, text.data, i) == (Py_UCS4)ascii[i])
        i++;
    return !ascii[i];
}

PyObject *evalsnoop_cpython_entry(PyObject *dictionary, const char *wanted)
{
    Py_ssize_t position = 0;
    PyObject *key, *value;
    while (dictionary && PyDict_Next(dictionary, &position, &key, &value))
        if (PyUnicode_Check(key) && PyUnicode_CompareWithASCIIString(key, wanted) == 0)
            return value;
    return NULL;
}

void evalsnoop_cpython_describe_type(const void *address, struct evalsnoop_description *description)
{
    const PyTypeObject *type = address;
    if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        description->name = evalsnoop_cpython_text(((const PyHeapTypeObject *)type)->ht_qualname);
        description->file =
            evalsnoop_cpython_text(evalsnoop_cpython_entry(type->tp_dict, "__module__"));
        return;
    }
    const char *dot = strrchr(type->tp_name, '.'), *name = dot ? dot + 1 : type->tp_name;
    description->name = (struct evalsnoop_text){name, strlen(name), 0};
    description->file =
        dot ? (struct evalsnoop_text){type->tp_name, (size_t)(dot - type->tp_name), 0}
            : (struct evalsnoop_text){"builtins", strlen("builtins"), 0};
}
