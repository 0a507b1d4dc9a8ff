# Stands in for a compiler while the user's build runs. A stub sets $calls and $real, and reads this in.
# It writes the call to a file, names it on the pipe `requests`, and runs the script that it gets in reply.

# After the build, a program may still call the compiler that it was configured with.
[ -p "$calls/requests" ] || exec "$real" "$@"

# Format 1: folder, program, three search paths and the arguments, each ended by a zero byte.
call=$calls/$$
while ! mkdir "$call" 2>/dev/null; do
    [ -d "$call" ] || { echo "wattlens: cannot write to $calls" >&2; exit 1; }
    call=$call+
done
printf '%s\0' 1 "$(pwd -P)" "$real" "${CPATH-}" "${C_INCLUDE_PATH-}" "${CPLUS_INCLUDE_PATH-}" "$@" >"$call/words"
mkfifo "$call/ready" || exit 1
{
    echo "${call##*/}" >"$calls/requests"
    read -r _
} <>"$call/ready"
. "$call/reply"
