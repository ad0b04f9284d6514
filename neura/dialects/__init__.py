"""The ops that Neura reads and prints, with their syntax and verifiers."""
