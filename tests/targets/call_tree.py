"""Recursion, mutual recursion and shared callees, for comparing with cProfile."""


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def even(n):
    return n == 0 or odd(n - 1)


def odd(n):
    return n != 0 and even(n - 1)


def checks():
    for n in range(12):
        even(n)
    fib(6)


def main():
    fib(14)
    checks()


main()
