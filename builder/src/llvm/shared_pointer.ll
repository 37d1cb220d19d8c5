; Rust cannot name an address space. Once this is inlined, LLVM knows that the pointer is to shared
; memory and aligned to 16 bytes, so it emits ld.shared and st.shared rather than generic accesses.
define ptr @SHARED_POINTER(i64 %address) alwaysinline nounwind memory(none) {
  %aligned = and i64 %address, -16
  %shared = inttoptr i64 %aligned to ptr addrspace(3)
  %generic = addrspacecast ptr addrspace(3) %shared to ptr
  ret ptr %generic
}

; LLVM knows that a pointer parameter is to global memory, but not an address inside a struct.
define ptr @GLOBAL_POINTER(i64 %address) alwaysinline nounwind memory(none) {
  %global = inttoptr i64 %address to ptr addrspace(1)
  %generic = addrspacecast ptr addrspace(1) %global to ptr
  ret ptr %generic
}

; The way back, for instructions that take a shared address. The two casts cancel; in `asm!` they would not.
define i32 @SHARED_ADDRESS(ptr %generic) alwaysinline nounwind memory(none) {
  %shared = addrspacecast ptr %generic to ptr addrspace(3)
  %address = ptrtoint ptr addrspace(3) %shared to i32
  ret i32 %address
}
