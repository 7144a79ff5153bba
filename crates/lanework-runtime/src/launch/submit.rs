//! Queueing a launch whose parameters are packed.

use std::any::TypeId;
use std::io::Write as _;
use std::sync::Arc;

use lanework_backend::{Address, Command, prints};
use smallvec::SmallVec;

use super::arguments::INLINE_BUFFERS;
use crate::Result;
use crate::allocation::Span;
use crate::memory::words_as_they_are;
use crate::order::{Block, Mode, Touch};
use crate::recording::GraphRecorder;
use crate::shape::Prepared;
use crate::stream::{QueueRef, StreamRef};

impl QueueRef<'_> {
    /// `types` is asked for the types of the arguments only if the launch is given to a recorder.
    pub fn launch(
        self,
        launch: Prepared<'_>,
        buffers: &[(Span<'_>, Mode)],
        types: &dyn Fn(&mut Vec<Option<TypeId>>),
    ) -> Result<()> {
        match self {
            Self::Stream(stream) => {
                if let Some(recorder) = GraphRecorder::open_for(stream.device)? {
                    recorder.add_launch(launch, buffers, None);
                    return Ok(());
                }
                let mut touches = SmallVec::<[_; INLINE_BUFFERS]>::new();
                touches.extend(buffers.iter().map(|(span, mode)| span.touch(*mode)));
                stream.launch(launch, &touches)
            }
            Self::Recorder(recorder) => {
                let mut listed = Vec::new();
                types(&mut listed);
                recorder.add_launch(launch, buffers, Some(listed));
                Ok(())
            }
        }
    }
}

impl StreamRef<'_> {
    #[inline]
    pub fn launch(self, launch: Prepared<'_>, touches: &[Touch<&Arc<Block>>]) -> Result<()> {
        if launch.geometry.is_empty() {
            Ok(())
        } else if launch.kernel.prints {
            self.launch_and_print(launch, touches)
        } else {
            self.queue_launch(launch, touches, 0)
        }
    }

    fn queue_launch(
        self,
        mut launch: Prepared<'_>,
        touches: &[Touch<&Arc<Block>>],
        prints: Address,
    ) -> Result<()> {
        // The driver may need room for the kernel's local memory.
        let queued = self.device.with_room(|| {
            self.timeline.submit(launch.entry(), touches, |stream, position| {
                launch.set_context(&self.timeline.slots, position, prints);
                // SAFETY: the parameters name only the touched blocks and the stream's slots. The log keeps those,
                // and the kernel, until the launch has run.
                unsafe {
                    stream.submit(&Command::Launch(launch.geometry.launch(launch.kernel, launch.parameters)))
                }
            })
        });
        if let Err(lanework_backend::Error::Interrupted) = queued {
            touches.iter().for_each(Touch::interrupt);
        }
        queued.map_err(|error| launch.kernel.refusal(error, self.device))
    }

    /// Waits for the launch, so that its text appears at once, in order, and from the thread that asked for it.
    #[cold]
    fn launch_and_print(self, launch: Prepared<'_>, touches: &[Touch<&Arc<Block>>]) -> Result<()> {
        let (kernel, site) = (launch.kernel, launch.site);
        let area = self.zeros::<u64>(1 + prints::CAPACITY)?;
        let touches = [touches, &[area.span().touch(Mode::Write)]].concat();
        self.queue_launch(launch, &touches, area.span().address())?;
        let wanted = words_as_they_are(area.span().part(0, 1), site)?[0];
        let words =
            words_as_they_are(area.span().part(1, wanted.min(prints::CAPACITY as u64) as usize), site)?;
        if let Some(module) = kernel.module() {
            // A closed pipe is no fault of the launch.
            std::io::stdout().write_all(prints::text(module, &words).as_bytes()).ok();
        }
        if wanted > words.len() as u64 {
            let (name, share) = (&kernel.name, 100 * words.len() as u64 / wanted);
            writeln!(
                std::io::stderr(),
                "lanework: kernel `{name}` printed too much; only {share}% of it is shown"
            )
            .ok();
        }
        Ok(())
    }
}
