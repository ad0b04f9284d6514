"""Reading LLVM IR: its functions, data, debug information and control flow."""
