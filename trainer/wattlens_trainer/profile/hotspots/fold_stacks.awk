# Sums what `perf script` prints by stack, so that memory grows with the stacks and not with the run.
# Prints "module PATH", "thread PID/TID COST", and "stack SAMPLES COST" followed by "frame OFFSET PATH" lines.
function end_sample() {
    if (is_open) {
        samples[stack]++
        costs[stack] += cost
        threads[thread] += cost
    }
    is_open = 0
}

/PERF_RECORD_MMAP/ {
    end_sample()
    if (match($0, /\]: [-r][-w]x[ps] \//))
        modules[substr($0, RSTART + RLENGTH - 1)] = 1
    next
}

/^ *[0-9]+\/[0-9]+ +[0-9]+/ {
    end_sample()
    is_open = 1
    thread = $1
    cost = $2
    stack = ""
    next
}

# A frame reads "OFFSET SYMBOL (PATH)". Those of the kernel have no path.
/^\t/ && is_open && match($0, / \(\/.*\)$/) {
    frame = "\nframe " $1 " " substr($0, RSTART + 2, RLENGTH - 3)
    # Each address once, or recursion would make every stack a new one.
    if (!index(stack "\n", frame "\n"))
        stack = stack frame
}

END {
    end_sample()
    for (path in modules)
        print "module " path
    for (thread in threads)
        printf "thread %s %.0f\n", thread, threads[thread]
    for (stack in costs)
        printf "stack %.0f %.0f%s\n", samples[stack], costs[stack], stack
}
