//! Machine code that is loaded in a context.

use std::ffi::{CString, c_void};
use std::ops::Range;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicPtr};

use lanework_backend::{Error, Limits, Result};

use crate::compile::{JitOptions, on_large_stack};
use crate::context::{Context, call_in};
use crate::driver::string;
use crate::driver::sys::{Handle, JIT_GENERATE_LINE_INFO, status};
use crate::turns;

/// A loaded cubin, fatbin or PTX.
pub struct CudaModule {
    pub(crate) context: Arc<Context>,
    pub(crate) limits: Limits,
    handle: Handle,
    /// The library that owns the module, if it came from [`Self::load_whole`].
    library: Option<Handle>,
    /// The driver may read it again when it loads a kernel lazily, and wants it aligned.
    image: Vec<u64>,
    image_bytes: usize,
}

/// The bytes, and at least one zero after them.
fn aligned(image: &[u8]) -> Vec<u64> {
    let mut words = vec![0u64; image.len() / 8 + 1];
    // SAFETY: the words have room for the image.
    unsafe { words.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(image.as_ptr(), image.len()) };
    words
}

impl CudaModule {
    /// # Safety
    /// `image` is a whole cubin or fatbin.
    pub(crate) unsafe fn load(context: &Arc<Context>, limits: &Limits, image: &[u8]) -> Result<Arc<Self>> {
        let words = aligned(image);
        // A fatbin may hold PTX, which the driver compiles now.
        let handle = on_large_stack(|| {
            let (mut options, mut handle, _entered) =
                (JitOptions::new(), Handle::default(), context.enter()?);
            let (names, values) = (options.names.as_mut_ptr(), options.values.as_mut_ptr());
            let (load, _turn) = (context.driver.functions.cuModuleLoadDataEx, turns::for_module());
            // SAFETY: the caller vouches for the image, and the other pointers are to locals.
            let code = unsafe { load(&mut handle, words.as_ptr().cast(), JitOptions::COUNT, names, values) };
            options.check(context.driver, "cuModuleLoadDataEx", code).map(|()| handle)
        })?;
        let (context, limits) = (context.clone(), limits.clone());
        Ok(Arc::new(Self { context, limits, handle, library: None, image: words, image_bytes: image.len() }))
    }

    /// Has the driver compile PTX as a whole program, which it keeps in its own cache. `None` before CUDA 12.
    pub(crate) fn load_whole(
        context: &Arc<Context>,
        limits: &Limits,
        ptx: &str,
    ) -> Result<Option<Arc<Self>>> {
        static OPTION: AtomicI32 = AtomicI32::new(JIT_GENERATE_LINE_INFO);
        static VALUE: AtomicPtr<c_void> = AtomicPtr::new(without_provenance_mut(1));
        let (driver, words) = (context.driver, aligned(ptx.as_bytes()));
        let functions = &driver.functions;
        let (Some(load), Some(module_of), Some(unload)) =
            (functions.cuLibraryLoadData, functions.cuLibraryGetModule, functions.cuLibraryUnload)
        else {
            return Ok(None);
        };
        // Unlike `cuModuleLoadDataEx`, this holds up neither other compiles nor launches.
        let (library, handle) = on_large_stack(|| {
            let (_entered, _turn) = (context.enter()?, turns::for_module());
            let [mut library, mut handle] = [Handle::default(); 2];
            // SAFETY: the text ends in a zero byte, and outlives the library. So does the option.
            // A library is unloaded here only if no module came of it.
            unsafe {
                let text = words.as_ptr().cast();
                let code =
                    load(&mut library, text, OPTION.as_ptr(), VALUE.as_ptr(), 1, null_mut(), null_mut(), 0);
                driver.check("cuLibraryLoadData", code)?;
                driver
                    .check("cuLibraryGetModule", module_of(&mut handle, library))
                    .inspect_err(|_| _ = unload(library))?;
            }
            Ok((library, handle))
        })?;
        let (context, limits, library) = (context.clone(), limits.clone(), Some(library));
        Ok(Some(Arc::new(Self { context, limits, handle, library, image: words, image_bytes: ptx.len() })))
    }

    /// The code as it was loaded.
    pub fn image(&self) -> &[u8] {
        // SAFETY: the words hold that many initialised bytes.
        unsafe { std::slice::from_raw_parts(self.image.as_ptr().cast(), self.image_bytes) }
    }

    pub(crate) fn function(&self, name: &str) -> Result<Handle> {
        let missing = || Error::Invalid(format!("the module has no entry `{name}`"));
        let (symbol, mut function) = (CString::new(name).map_err(|_| missing())?, Handle::default());
        let (driver, _entered, _turn) = (self.context.driver, self.context.enter()?, turns::for_module());
        // SAFETY: the module is alive, and the pointers are to locals.
        match unsafe { (driver.functions.cuModuleGetFunction)(&mut function, self.handle, symbol.as_ptr()) } {
            status::NOT_FOUND => Err(missing()),
            code => driver.check("cuModuleGetFunction", code).map(|()| function),
        }
    }

    fn too_old(&self) -> Error {
        Error::Unsupported(format!(
            "a driver for CUDA {} cannot describe the entries of machine code; load PTX, or update to CUDA 12.4",
            self.context.driver.cuda_version()
        ))
    }

    /// The names of the entries.
    pub fn entries(&self) -> Result<Vec<String>> {
        let (driver, _entered, _turn) = (self.context.driver, self.context.enter()?, turns::for_module());
        let functions = &driver.functions;
        let (Some(count_them), Some(list), Some(name_of)) = (
            functions.cuModuleGetFunctionCount,
            functions.cuModuleEnumerateFunctions,
            functions.cuFuncGetName,
        ) else {
            return Err(self.too_old());
        };
        let mut count = 0;
        // SAFETY: the module is alive, the list has room for `count`, and each name lives as long as the module.
        unsafe {
            driver.check("cuModuleGetFunctionCount", count_them(&mut count, self.handle))?;
            let mut handles = vec![Handle::default(); count as usize];
            if count > 0 {
                driver.check("cuModuleEnumerateFunctions", list(handles.as_mut_ptr(), count, self.handle))?;
            }
            let name = |function| {
                let mut name = std::ptr::null();
                driver
                    .check("cuFuncGetName", name_of(&mut name, function))
                    .map(|()| string(name).unwrap_or_default())
            };
            handles.into_iter().map(name).collect()
        }
    }

    /// Where each parameter of an entry lies in its block.
    pub fn parameters(&self, name: &str) -> Result<Vec<Range<usize>>> {
        let (driver, function, _entered) = (self.context.driver, self.function(name)?, self.context.enter()?);
        let describe = driver.functions.cuFuncGetParamInfo.ok_or_else(|| self.too_old())?;
        let mut parameters = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is alive, and the pointers are to locals.
            match unsafe { describe(function, parameters.len(), &mut offset, &mut size) } {
                status::INVALID_VALUE => return Ok(parameters),
                code => driver.check("cuFuncGetParamInfo", code)?,
            }
            parameters.push(offset..offset + size);
        }
    }
}

impl Drop for CudaModule {
    fn drop(&mut self) {
        let _turn = turns::for_module();
        // SAFETY: the module is ours, and every kernel from it is gone. It cannot fail in a live context.
        unsafe {
            match self.library.zip(self.context.driver.functions.cuLibraryUnload) {
                Some((library, unload)) => _ = self.context.enter().map(|_entered| unload(library)),
                None => _ = call_in!(self.context, cuModuleUnload(self.handle)),
            }
        }
    }
}
