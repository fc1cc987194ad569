//! Measures frames with no window, for machines that have a GPU and no display.

use bevy::{
    app::ScheduleRunnerPlugin,
    camera::RenderTarget,
    diagnostic::{Diagnostic, DiagnosticsStore},
    prelude::*,
    render::{
        render_resource::{PollType, TextureFormat},
        renderer::{RenderAdapterInfo, RenderDevice},
    },
    time::TimeUpdateStrategy,
};
use bevy_stampede::{StampedeSystems, diagnostics::StampedeDiagnosticsPlugin};

/// Draws to a texture at 60 simulated frames a second, and after `frames` prints how long the
/// second half of them took.
pub fn plugin(frames: usize) -> impl Plugin {
    let record = move |mut times: Local<Vec<std::time::Instant>>,
                       device: Res<RenderDevice>,
                       adapter: Res<RenderAdapterInfo>,
                       diagnostics: Res<DiagnosticsStore>,
                       mut exit: MessageWriter<AppExit>| {
        // With no screen to wait for, the GPU's work would otherwise pile up unmeasured.
        _ = device.poll(PollType::wait_indefinitely());
        times.push(std::time::Instant::now());
        if times.len() > frames {
            let mut lengths: Vec<_> = times[frames / 2..].windows(2).map(|ends| ends[1] - ends[0]).collect();
            lengths.sort();
            let [median, slow] = [50, 99].map(|percent| lengths[lengths.len() * percent / 100]);
            let steering = diagnostics.get(&StampedeDiagnosticsPlugin::time(StampedeSystems::Steering));
            let steering = steering.and_then(Diagnostic::average).unwrap_or(0.0);
            println!(
                "median frame {median:.2?} (steering {steering:.2}ms), 99th percentile {slow:.2?}, on {}",
                adapter.name
            );
            exit.write(AppExit::Success);
        }
    };
    move |app: &mut App| {
        app.add_plugins(ScheduleRunnerPlugin::default())
            .insert_resource(TimeUpdateStrategy::ManualDuration(std::time::Duration::from_secs(1) / 60))
            .add_systems(PostStartup, draw_to_texture)
            .add_systems(Last, record);
    }
}

fn draw_to_texture(
    window: Single<&Window>,
    mut target: Single<&mut RenderTarget, With<Camera2d>>,
    mut images: ResMut<Assets<Image>>,
) {
    let image = Image::new_target_texture(
        window.physical_width(),
        window.physical_height(),
        TextureFormat::Rgba8UnormSrgb,
        None,
    );
    **target = RenderTarget::Image(images.add(image).into());
}
