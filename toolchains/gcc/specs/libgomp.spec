# With -fopenmp, GCC reads this for every link. The rules name the OpenMP runtime themselves.
*link_gomp: %{!fopenmp:}
