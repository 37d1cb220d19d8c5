//! How clusters and dependent launches reach the driver.

use warpsync::{Device, Error, Launch, Ptx, Result};
use warpsync_kernels::kernel;

use crate::{launch, mock};

#[kernel(cluster = 2)]
fn clustered(_unused: u32) {}

/// The driver's function that makes the launch, from an image for this target.
fn launcher(launch: Launch, target: u32) -> Result<String> {
    let text = format!("0 warpsync_stack warpsync_fault_record {target}");
    mock::reset();
    // SAFETY: the mock runs nothing.
    unsafe { launch.enqueue(&Ptx::new(vec![(target, &*text.leak())].leak())) }?;
    Ok(mock::calls().into_iter().rfind(|call| call.contains("Launch")).unwrap())
}

#[test]
fn a_launch_starts_early_only_if_its_code_can_wait_and_its_memory_is_not_reused() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let dependent = |target| launcher(launch(&device).dependent(), target);
    assert_eq!(launcher(launch(&device), 90)?, "cuLaunchKernel");
    assert_eq!([dependent(90)?, dependent(80)?], ["cuLaunchKernelEx", "cuLaunchKernel"]);
    let _buffer = device.unwritten::<u32>(1)?;
    assert_eq!([dependent(90)?, dependent(90)?], ["cuLaunchKernel", "cuLaunchKernelEx"]);
    let cooperative = launch(&device).dependent().cooperative();
    assert_eq!(launcher(cooperative, 90)?, "cuLaunchCooperativeKernel");
    Ok(())
}

#[test]
fn a_cluster_needs_a_new_image_and_is_resident_whole() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let refused = launcher(device.launch(clustered(0)), 80);
    assert!(matches!(refused, Err(Error::NoClusters { kernel: "clustered", target: 80, .. })));
    // The mock holds five clusters.
    let together =
        |blocks: u32| launcher(device.launch(clustered(0)).grid(blocks).cooperative(), 90);
    assert_eq!(together(10)?, "cuLaunchCooperativeKernel");
    assert!(matches!(together(12), Err(Error::TooManyBlocks { .. })));
    Ok(())
}
