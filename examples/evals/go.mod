// This keeps the examples' Go files out of dualring's own module.
module example.com/evals

go 1.22
