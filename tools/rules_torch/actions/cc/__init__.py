"""Programs that compile and link C and C++."""
