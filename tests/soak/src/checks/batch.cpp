// Holds the testbenches of many kernels, and runs the one whose number is its argument.
#include "verilated.cpp"
#include "verilated_threads.cpp"

#include "models.h"

template <class Model> static int run() {
    VerilatedContext context;
    context.randReset(2);
    context.randSeed(1);
    context.fatalOnError(false);
    Model testbench(&context);
    for (testbench.clock = 0; !context.gotFinish(); testbench.clock ^= 1) testbench.eval();
    return context.gotError();
}

template <class... Models> static int run_one(int number) {
    int (*const runs[])() = {run<Models>...};
    return runs[number]();
}

int main(int, char** arguments) { return run_one<MODELS>(std::atoi(arguments[1])); }
