/* The probes for C++, where only the compiler knows whether an expression is a number in memory. */

template <bool, class T = void> struct wattlens_if {};
template <class T> struct wattlens_if<true, T> { typedef T type; };

/* `kind` as dialects.py has it. `is_data`: using it as a whole reads its bytes. `owns`: it may hold heap memory. */
template <int Kind, bool IsData, bool IsPointer = false, bool IsWhole = false> struct wattlens_is {
    enum { kind = Kind, is_data = IsData, is_pointer = IsPointer, is_whole = IsWhole };
    enum { owns = Kind == 12, is_number = IsWhole || Kind == 1 || Kind == 3 };
};
template <class T, class = void> struct wattlens_class : wattlens_is<12, false> {};
template <class T>
struct wattlens_class<T, typename wattlens_if<(sizeof(T) > 0)>::type>
    : wattlens_is<__has_trivial_destructor(T) ? 4 : 12, __has_trivial_destructor(T)> {};
template <class T, bool = __is_class(T) || __is_union(T)> struct wattlens_plain : wattlens_is<0, true, false, true> {};
template <class T> struct wattlens_plain<T, true> : wattlens_class<T> {};

/* Only a function's type ignores const. */
template <class T> struct wattlens_takes_const { enum { value = false }; };
template <class T> struct wattlens_takes_const<const T> { enum { value = true }; };
template <class T, bool = wattlens_takes_const<const T>::value> struct wattlens_bare : wattlens_plain<T> {};
template <class T> struct wattlens_bare<T, false> : wattlens_is<0, false> {};
template <class T> struct wattlens_bare<T *, true> : wattlens_is<0, true, true> {};
template <class T, class C> struct wattlens_bare<T C::*, true> : wattlens_is<0, true> {};
template <class T> struct wattlens_bare<T[], true> : wattlens_is<0, false> {};
template <class T, wattlens_count N> struct wattlens_bare<T[N], true> : wattlens_is<0, false> {};
template <> struct wattlens_bare<void, true> : wattlens_is<0, false> {};
template <> struct wattlens_bare<decltype(nullptr), true> : wattlens_is<0, false> {};
template <> struct wattlens_bare<float, true> : wattlens_is<1, true> {};
template <> struct wattlens_bare<double, true> : wattlens_is<3, true> {};
template <> struct wattlens_bare<long double, true> : wattlens_is<3, true> {};

template <class T> struct wattlens_type : wattlens_bare<T> {};
template <class T> struct wattlens_type<const T> : wattlens_bare<T> {};
template <class T> struct wattlens_type<volatile T> : wattlens_bare<T> {};
template <class T> struct wattlens_type<const volatile T> : wattlens_bare<T> {};
template <class T> struct wattlens_type<T &> : wattlens_type<T> {};
template <class T> struct wattlens_type<T &&> : wattlens_type<T> {};

template <bool IsAccess> struct wattlens_place {
    template <class T>
    static inline __attribute__((always_inline)) void use(wattlens_operations *, T &, wattlens_unit *, unsigned) {}
};
template <> struct wattlens_place<true> {
    template <class T>
    static inline __attribute__((always_inline)) void use(wattlens_operations *done, T &place, wattlens_unit *unit, unsigned code)
    {
        wattlens_access(done, __builtin_addressof(place), sizeof place, unit, code);
    }
};

/* With OnlyPointer it is the base of a subscript, which is loaded only if it is a pointer. */
template <unsigned Code, bool OnlyPointer> struct wattlens_use {
    wattlens_operations *done;
    wattlens_unit *unit;
};

/* For anything but an lvalue the built-in comma applies, so a temporary is neither copied nor moved. */
template <class T> struct wattlens_lvalue {};
template <class T> struct wattlens_lvalue<T &> { typedef T &type; };
template <unsigned Code, bool OnlyPointer, class T>
inline __attribute__((always_inline)) typename wattlens_lvalue<T>::type operator,(wattlens_use<Code, OnlyPointer> use, T &&place)
{
    typedef wattlens_type<T> type;
    wattlens_place<OnlyPointer ? bool(type::is_pointer) : bool(type::is_data)>::use(use.done, place, use.unit, Code);
    if ((Code & wattlens_writes) && type::owns)
        wattlens_unseen_writes();
    return place;
}

/* By value, so that a class constant needs no definition. */
template <class T, class = typename wattlens_if<wattlens_type<T>::is_whole>::type, class = decltype(long(T()))>
inline __attribute__((always_inline)) void wattlens_size(long &size, T value, int)
{
    size = long(value);
}
template <class T> inline __attribute__((always_inline)) void wattlens_size(long &, const T &, long) {}
