"""Running LLVM IR natively, as a witness that shares nothing with its raising."""
