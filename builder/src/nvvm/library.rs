//! What a module gets only after LLVM 7's passes.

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

/// Defines what an optimized module declares and libnvvm does not have.
pub fn complete(module: &str) -> String {
    let mut output = with_spaces_asked(module);
    for line in module.lines().filter(|line| line.starts_with("declare ")) {
        let Some((name, _)) = line.split_once('@').and_then(|(_, rest)| rest.split_once('('))
        else {
            continue;
        };
        if let Some(definition) = cast(name) {
            output = output.replacen(line, &definition, 1);
        } else if let Some(definition) = overflow(name) {
            let calls = output.replacen(line, &definition, 1);
            output = calls.replace(&format!("@{name}("), &format!("@\"warpsync.{name}\"("));
        }
    }
    output
}

/// In a function that is not inlined, libnvvm can decide that a pointer to shared memory is none. So there
/// the GPU is asked.
fn with_spaces_asked(module: &str) -> String {
    let mut is_internal = false;
    let asked = module.split_inclusive('\n').map(|line| {
        if line.starts_with("define ") {
            is_internal = line.starts_with("define internal ");
        }
        match line.split_once("call i1 @llvm.nvvm.isspacep.shared(").filter(|_| is_internal) {
            Some((start, rest)) => {
                format!("{start}call i1 asm \"isspacep.shared $0, $1;\", \"=b,l\"({rest}")
            }
            None => line.into(),
        }
    });
    asked.collect()
}

/// In a branch that never runs, LLVM 7 would join two of these into a cast from global to shared
/// memory, which libnvvm refuses.
fn cast(name: &str) -> Option<String> {
    match name {
        GLOBAL_POINTER => Some(format!(
            "define internal i8* @{name}(i64 %address) alwaysinline nounwind readnone {{
  %global = inttoptr i64 %address to i8 addrspace(1)*
  %generic = addrspacecast i8 addrspace(1)* %global to i8*
  ret i8* %generic
}}"
        )),
        SHARED_ADDRESS => Some(format!(
            "define internal i32 @{name}(i8* %generic) alwaysinline nounwind readnone {{
  %shared = addrspacecast i8* %generic to i8 addrspace(3)*
  %address = ptrtoint i8 addrspace(3)* %shared to i32
  ret i32 %address
}}"
        )),
        _ => None,
    }
}

/// LLVM 7 makes these of a comparison with a wide result. libnvvm has them only for three widths.
fn overflow(name: &str) -> Option<String> {
    let (kind, bits) = name.strip_prefix("llvm.")?.split_once(".with.overflow.i")?;
    let bits: u32 = bits.parse().ok().filter(|bits| ![16, 32, 64].contains(bits))?;
    let (sign, operation) = kind.split_at(1);
    let widen = if sign == "s" { "sext" } else { "zext" };
    let (narrow, wide) =
        (format!("i{bits}"), format!("i{}", (2 * bits).next_power_of_two().max(32)));
    Some(format!(
        "define internal {{ {narrow}, i1 }} @{name}({narrow} %a, {narrow} %b) alwaysinline nounwind readnone {{
  %left = {widen} {narrow} %a to {wide}
  %right = {widen} {narrow} %b to {wide}
  %whole = {operation} {wide} %left, %right
  %wrapped = trunc {wide} %whole to {narrow}
  %back = {widen} {narrow} %wrapped to {wide}
  %differs = icmp ne {wide} %back, %whole
  %first = insertvalue {{ {narrow}, i1 }} undef, {narrow} %wrapped, 0
  %both = insertvalue {{ {narrow}, i1 }} %first, i1 %differs, 1
  ret {{ {narrow}, i1 }} %both
}}"
    ))
}
