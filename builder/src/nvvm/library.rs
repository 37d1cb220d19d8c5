//! What is linked in only after LLVM 7's passes: libdevice's remainders, and the casts between address spaces.

use warpsync_module::names::{GLOBAL_POINTER, SHARED_ADDRESS};

const NAMES: [&str; 4] = [GLOBAL_POINTER, SHARED_ADDRESS, "__nv_fmodf", "__nv_fmod"];

/// Whether this line says what [`declarations`] says too. LLVM takes each only once.
pub fn is_declared_here(line: &str) -> bool {
    line.starts_with("declare ") && NAMES.iter().any(|name| line.contains(&format!("@{name}(")))
}

pub fn declarations() -> String {
    format!(
        "declare i8* @{GLOBAL_POINTER}(i64) nounwind readnone
declare i32 @{SHARED_ADDRESS}(i8*) nounwind readnone
declare float @__nv_fmodf(float, float) nounwind readnone
declare double @__nv_fmod(double, double) nounwind readnone
"
    )
}

/// A module for the same target as this one. In a branch that never runs, LLVM 7 would join two casts
/// into one from global to shared memory, which libnvvm refuses.
pub fn casts(module: &str) -> String {
    let target = Vec::from_iter(module.lines().filter(|line| line.starts_with("target ")).take(2));
    format!(
        "{}
define linkonce_odr i8* @{GLOBAL_POINTER}(i64 %address) alwaysinline nounwind readnone {{
  %global = inttoptr i64 %address to i8 addrspace(1)*
  %generic = addrspacecast i8 addrspace(1)* %global to i8*
  ret i8* %generic
}}
define linkonce_odr i32 @{SHARED_ADDRESS}(i8* %generic) alwaysinline nounwind readnone {{
  %shared = addrspacecast i8* %generic to i8 addrspace(3)*
  %address = ptrtoint i8 addrspace(3)* %shared to i32
  ret i32 %address
}}
!nvvmir.version = !{{!0}}
!0 = !{{i32 2, i32 0}}
",
        target.join("\n")
    )
}
