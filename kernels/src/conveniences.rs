//! The traits and methods that `std` gives its locks, for ours. They work outside a kernel too.

/// `get_mut`, `Default`, `From` and `Debug` for a lock around a `T`.
///
/// `cell` is the field that holds the value. `free` must imply that nobody has a `&mut` to it.
macro_rules! lends_a_value {
    (
        [$($generics:tt)*] $name:ident<$($argument:ident),*>,
        cell = $cell:ident $(.$inner:tt)?,
        new = $new:expr,
        free = |$lock:ident| $free:expr $(,)?
    ) => {
        impl<$($generics)*> $name<$($argument),*> {
            /// The value, on the host. It needs no locking, as the borrow is exclusive.
            pub fn get_mut(&mut self) -> &mut T {
                self.$cell$(.$inner)?.get_mut()
            }
        }

        impl<$($generics)*> From<T> for $name<$($argument),*> {
            fn from(value: T) -> Self {
                $new(value)
            }
        }

        impl<$($generics)*> Default for $name<$($argument),*>
        where
            T: Default,
        {
            fn default() -> Self {
                T::default().into()
            }
        }

        impl<$($generics)*> core::fmt::Debug for $name<$($argument),*>
        where
            T: core::fmt::Debug,
        {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let $lock = self;
                // SAFETY: nobody is writing, and no simulated thread runs between look and copy.
                let data = $free.then(|| unsafe { self.$cell$(.$inner)?.get().read_volatile() });
                let mut fields = f.debug_struct(stringify!($name));
                match data {
                    Some(data) => fields.field("data", &data),
                    None => fields.field("data", &format_args!("<locked>")),
                };
                fields.finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use lends_a_value;

/// `Default` and `Debug` for a type with no data, whose state is one field to show.
macro_rules! shows_a_state {
    ($name:ident, default = $default:expr, $field:ident = |$this:ident| $state:expr) => {
        impl<S: Scope> Default for $name<S> {
            fn default() -> Self {
                $default
            }
        }

        impl<S: Scope> core::fmt::Debug for $name<S> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let $this = self;
                f.debug_struct(stringify!($name)).field(stringify!($field), &$state).finish()
            }
        }
    };
}
pub(crate) use shows_a_state;
